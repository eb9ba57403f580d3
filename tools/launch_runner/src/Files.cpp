#include "Files.h"
#include "Failure.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <sys/stat.h>
#include <unistd.h>

using namespace runner;

namespace {
struct CloseFile {
  void operator()(std::FILE *file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Files that wait to be renamed, and are removed if that never happens.
struct Drafts {
  struct Draft {
    std::string path, target;
  };
  ~Drafts() {
    for (const Draft &draft : files)
      std::remove(draft.path.c_str());
  }
  std::vector<Draft> files;
};
} // namespace

[[noreturn]] static void fail(const char *action, const std::string &path) {
  const char *cause = std::strerror(errno);
  throw Failure(ExitCode::File,
                std::string("cannot ") + action + " " + path + ": " + cause);
}

std::string runner::readFile(const std::string &path, size_t limit) {
  File file(std::fopen(path.c_str(), "rb"));
  if (!file)
    fail("read", path);
  std::string contents;
  char chunk[1 << 16];
  while (size_t count = std::fread(
             chunk, 1, std::min(sizeof chunk, limit - contents.size()),
             file.get()))
    contents.append(chunk, count);
  if (std::ferror(file.get()))
    fail("read", path);
  return contents;
}

static void fill(File file, const Output &output) {
  const std::string &contents = output.contents;
  if (!file ||
      std::fwrite(contents.data(), 1, contents.size(), file.get()) !=
          contents.size() ||
      std::fclose(file.release()) != 0)
    fail("write", output.path);
}

/// Renaming onto a link would replace the link.
static std::string followLinks(const std::string &path) {
  char *resolved = realpath(path.c_str(), nullptr);
  std::string result = resolved ? resolved : path;
  std::free(resolved);
  return result;
}

void runner::writeFiles(const std::vector<Output> &outputs) {
  Drafts drafts;
  // Devices and pipes cannot be replaced, so they are written in place.
  std::vector<const Output *> special;
  for (const Output &output : outputs) {
    struct stat status;
    bool exists = stat(output.path.c_str(), &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
      special.push_back(&output);
      continue;
    }
    std::string target = followLinks(output.path);
    std::string draft = target + "." + std::to_string(getpid()) + "." +
                        std::to_string(drafts.files.size());
    File file(std::fopen(draft.c_str(), "wbx"));
    if (!file)
      fail("write", output.path);
    drafts.files.push_back({draft, target});
    if (exists)
      fchmod(fileno(file.get()), status.st_mode & 0777);
    fill(std::move(file), output);
  }
  for (const Output *output : special)
    fill(File(std::fopen(output->path.c_str(), "wb")), *output);
  for (const Drafts::Draft &draft : drafts.files)
    if (std::rename(draft.path.c_str(), draft.target.c_str()) != 0)
      fail("write", draft.target);
  drafts.files.clear();
}
