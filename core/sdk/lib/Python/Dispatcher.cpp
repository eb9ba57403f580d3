#include "flagtree/Python/Dispatcher.h"
#include "LaunchKey.h"

#include "llvm/ADT/STLExtras.h"

using namespace flagtree;
namespace py = pybind11;

#define FLAGTREE_NAME(TEXT)                                                    \
  ([] {                                                                        \
    static py::handle name = intern(TEXT);                                     \
    return name;                                                               \
  }())

static py::object own(PyObject *result) {
  if (!result)
    throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

static py::object borrow(py::handle object) {
  return py::reinterpret_borrow<py::object>(object);
}

static py::object get(py::handle object, py::handle name) {
  return own(PyObject_GetAttr(object.ptr(), name.ptr()));
}

/// Null if `key` is missing or cannot be hashed, or `dict` is not one.
static py::handle find(py::handle dict, py::handle key) {
  return PyDict_GetItem(dict.ptr(), key.ptr());
}

static py::handle item(py::handle tuple, size_t index) {
  return PyTuple_GET_ITEM(tuple.ptr(), index);
}

static bool isSameName(py::handle a, py::handle b) {
  auto isInterned = [](py::handle name) {
    return PyUnicode_CheckExact(name.ptr()) &&
           PyUnicode_CHECK_INTERNED(name.ptr());
  };
  return a.is(b) || (!(isInterned(a) && isInterned(b)) && a.equal(b));
}

namespace {
struct Keyword {
  py::object name, value;
};
using Keywords = llvm::SmallVector<Keyword, 32>;

struct Call {
  py::handle grid;
  llvm::ArrayRef<PyObject *> positional;
  Keywords keywords;
  py::object driver = {};
  Dtypes dtypes = {};

  Keyword *findKeyword(py::handle name) {
    for (Keyword &keyword : keywords)
      if (isSameName(keyword.name, name))
        return &keyword;
    return nullptr;
  }

  /// Adds the keywords as Triton's `run` gets them.
  void addKeywordsTo(const py::dict &named) const {
    named[FLAGTREE_NAME("grid")] = grid;
    named[FLAGTREE_NAME("warmup")] = py::handle(Py_False);
    for (const Keyword &keyword : keywords)
      named[keyword.name] = keyword.value;
  }
};

/// Places in what `LaunchPath.describe` and `LaunchPath.remember` return.
enum Description { kNames, kIndices, kDefaults, kKinds };
enum Memory { kKernel, kFunction, kTritonKey, kLauncher };

class Dispatcher {
public:
  Dispatcher(py::object triton, FindLauncher findLauncher)
      : triton(triton), findLauncher(findLauncher) {}

  py::object dispatch(py::handle kernel, Call &call);

private:
  bool isUsable() const;
  py::object enter(py::handle kernel, Call &call);
  static py::object runInPython(py::handle run, const Call &call);
  static void applyHeuristics(py::handle kernel, Call &call);
  bool applyTuning(py::handle tuner, Call &call);
  py::object findTunedConfig(py::handle tuner, Call &call);
  py::object launch(py::handle kernel, py::handle run, Call &call);

  py::object triton;
  FindLauncher findLauncher;
  py::object drivers = triton.attr("drivers"),
             driverClass = triton.attr("driver_class"),
             runKernel = triton.attr("run_kernel"),
             runTuner = triton.attr("run_tuner"),
             runHeuristics = triton.attr("run_heuristics"),
             configClass = triton.attr("config_class");
  py::tuple configOptions = triton.attr("config_options"),
            switches = triton.attr("switches"), hooks = triton.attr("hooks");
  py::dict dtypeNames;
  TensorSizes sizes{triton};
};
} // namespace

py::object Dispatcher::runInPython(py::handle run, const Call &call) {
  py::tuple arguments = makeTuple(call.positional);
  py::dict keywords;
  call.addKeywordsTo(keywords);
  if (keywords.size() != call.keywords.size() + 2)
    throw py::type_error("run() got multiple values for 'grid' or 'warmup'");
  return own(PyObject_Call(run.ptr(), arguments.ptr(), keywords.ptr()));
}

bool Dispatcher::isUsable() const {
  auto read = [](py::handle place) {
    return get(item(place, 0), item(place, 1));
  };
  for (py::handle place : switches)
    if (PyObject_IsTrue(read(place).ptr()))
      return false;
  for (py::handle place : hooks)
    if (hasHooks(read(place)))
      return false;
  return true;
}

py::object Dispatcher::dispatch(py::handle kernel, Call &call) {
  call.driver = get(drivers, FLAGTREE_NAME("_active"));
  if (PyObject_TypeCheck(call.driver.ptr(),
                         reinterpret_cast<PyTypeObject *>(driverClass.ptr())) &&
      isUsable() && !call.grid.is_none())
    return enter(kernel, call);
  return runInPython(get(kernel, FLAGTREE_NAME("run")), call);
}

py::object Dispatcher::enter(py::handle kernel, Call &call) {
  py::object run = get(kernel, FLAGTREE_NAME("run"));
  auto runs = [&](py::handle stock) {
    return PyMethod_Check(run.ptr()) &&
           PyMethod_GET_SELF(run.ptr()) == kernel.ptr() &&
           stock.is(py::handle(PyMethod_GET_FUNCTION(run.ptr())));
  };
  if (runs(runKernel))
    return launch(kernel, run, call);
  if (runs(runHeuristics))
    applyHeuristics(kernel, call);
  else if (!runs(runTuner) || !applyTuning(kernel, call))
    return runInPython(run, call);
  return enter(get(kernel, FLAGTREE_NAME("fn")), call);
}

/// The items of a list or a tuple, which must outlive them.
static llvm::ArrayRef<PyObject *> getItems(py::handle sequence) {
  return {PySequence_Fast_ITEMS(sequence.ptr()),
          size_t(PySequence_Fast_GET_SIZE(sequence.ptr()))};
}

static py::object getSequence(py::handle object, py::handle name) {
  return own(PySequence_Fast(get(object, name).ptr(), "expected a sequence"));
}

static Keywords namePositional(py::handle wrapper, const Call &call) {
  py::object names = getSequence(wrapper, FLAGTREE_NAME("arg_names"));
  Keywords named;
  for (auto [name, value] : llvm::zip(getItems(names), call.positional))
    named.push_back({borrow(name), borrow(value)});
  return named;
}

void Dispatcher::applyHeuristics(py::handle kernel, Call &call) {
  Keywords positional = namePositional(kernel, call);
  for (auto [name, heuristic] :
       py::dict(get(kernel, FLAGTREE_NAME("values")))) {
    py::dict arguments;
    for (const Keyword &argument : positional)
      arguments[argument.name] = argument.value;
    call.addKeywordsTo(arguments);
    py::object value =
        own(PyObject_CallOneArg(heuristic.ptr(), arguments.ptr()));
    if (Keyword *given = call.findKeyword(name))
      given->value = value;
    else
      call.keywords.push_back({borrow(name), value});
  }
}

/// Looks in the autotuner's own cache, by its own key: the chosen arguments,
/// then the dtype of each tensor.
py::object Dispatcher::findTunedConfig(py::handle tuner, Call &call) {
  py::object configs = getSequence(tuner, FLAGTREE_NAME("configs")),
             keys = getSequence(tuner, FLAGTREE_NAME("keys"));
  if (getItems(configs).size() == 1)
    return borrow(getItems(configs)[0]);
  Keywords named = namePositional(tuner, call);
  named.append(call.keywords);
  llvm::SmallVector<py::object, 32> key;
  for (py::handle name : getItems(keys))
    for (const Keyword &argument : named)
      if (isSameName(argument.name, name))
        key.push_back(argument.value);
  for (const Keyword &argument : named) {
    PyObject *value = argument.value.ptr();
    if (PyLong_CheckExact(value) || PyFloat_CheckExact(value) ||
        PyBool_Check(value) || value == Py_None)
      continue;
    py::handle dtype = call.dtypes.find(value);
    if (!dtype)
      continue;
    py::object name = borrow(find(dtypeNames, dtype));
    if (!name)
      dtypeNames[dtype] = name = py::str(dtype);
    key.push_back(name);
  }
  return borrow(find(get(tuner, FLAGTREE_NAME("cache")), makeTuple(key)));
}

/// Adds the tuned configuration to `call`, or leaves both to the autotuner.
bool Dispatcher::applyTuning(py::handle tuner, Call &call) {
  py::object config = findTunedConfig(tuner, call);
  if (!config || !py::type::handle_of(config).is(configClass) ||
      !get(config, FLAGTREE_NAME("pre_hook")).is_none())
    return false;
  size_t given = call.keywords.size();
  bool conflicts = false;
  auto add = [&](py::handle name, py::handle value) {
    conflicts |= bool(call.findKeyword(name));
    call.keywords.push_back({borrow(name), borrow(value)});
  };
  for (auto [name, value] : py::dict(get(config, FLAGTREE_NAME("kwargs"))))
    add(name, value);
  for (py::handle name : configOptions)
    if (py::object value = get(config, name); !value.is_none())
      add(name, value);
  if (conflicts)
    call.keywords.truncate(given);
  else
    py::setattr(tuner, FLAGTREE_NAME("best_config"), config);
  return !conflicts;
}

/// Gives each parameter its argument, and adds all to `key`.
static bool bindArguments(py::handle description, const Call &call,
                          llvm::SmallVectorImpl<PyObject *> &bound,
                          LaunchKey &key) {
  size_t count = PyTuple_GET_SIZE(item(description, kNames).ptr());
  if (call.positional.size() > count)
    return false;
  bound.append(call.positional.begin(), call.positional.end());
  bound.resize(count);
  for (const Keyword &keyword : call.keywords) {
    py::handle index = find(item(description, kIndices), keyword.name);
    if (!index) {
      key.addConstant(keyword.name);
      key.addConstant(keyword.value);
    } else if (std::exchange(bound[PyLong_AsSize_t(index.ptr())],
                             keyword.value.ptr())) {
      return false;
    }
  }
  const char *kinds = PyBytes_AS_STRING(item(description, kKinds).ptr());
  for (size_t i = 0; i < count; ++i) {
    if (!bound[i])
      bound[i] =
          find(item(description, kDefaults), item(item(description, kNames), i))
              .ptr();
    if (!bound[i])
      return false;
    if (kinds[i] == 'c')
      key.addConstant(bound[i]);
    else if (!key.addArgument(bound[i], kinds[i] == 's'))
      return false;
  }
  return true;
}

static bool haveGlobalsChanged(py::handle kernel) {
  for (auto [place, used] :
       py::dict(get(kernel, FLAGTREE_NAME("used_global_vals")))) {
    py::handle now = find(item(used, 1), item(place, 0));
    if (!now || now.not_equal(item(used, 0)))
      return true;
  }
  return false;
}

/// A function may also change arguments, which `arguments` then keeps alive.
static py::object evaluateGrid(py::handle grid, py::handle names,
                               llvm::MutableArrayRef<PyObject *> bound,
                               py::object &arguments) {
  if (!PyCallable_Check(grid.ptr()))
    return borrow(grid);
  arguments = py::dict();
  for (size_t i = 0; i < bound.size(); ++i)
    arguments[item(names, i)] = py::handle(bound[i]);
  py::object sizes = own(PyObject_CallOneArg(grid.ptr(), arguments.ptr()));
  for (size_t i = 0; i < bound.size(); ++i)
    if (py::handle now = find(arguments, item(names, i)))
      bound[i] = now.ptr();
  return sizes;
}

py::object Dispatcher::launch(py::handle kernel, py::handle run, Call &call) {
  py::object device = own(PyObject_CallNoArgs(
      get(call.driver, FLAGTREE_NAME("get_current_device")).ptr()));
  py::object caches = own(PyObject_GetItem(
      get(kernel, FLAGTREE_NAME("device_caches")).ptr(), device.ptr()));
  if (!PyTuple_CheckExact(caches.ptr()) ||
      PyObject_IsTrue(get(kernel, FLAGTREE_NAME("pre_run_hooks")).ptr()))
    return runInPython(run, call);

  // What we remember lives beside Triton's own keys, and goes when they do.
  py::handle compiled = item(caches, 0), memories = item(caches, 1);
  py::object description = borrow(find(memories, FLAGTREE_NAME("flagtree")));
  if (!description)
    memories[FLAGTREE_NAME("flagtree")] = description =
        triton.attr("describe")(kernel);
  llvm::SmallVector<PyObject *, 32> bound;
  LaunchKey parts(call.dtypes, sizes);
  parts.addConstant(get(kernel, FLAGTREE_NAME("debug")));
  if (!bindArguments(description, call, bound, parts))
    return runInPython(run, call);
  py::tuple key = parts.finish();
  py::object memory = borrow(find(memories, key));
  if (!memory ||
      !find(compiled, item(memory, kTritonKey)).is(item(memory, kKernel)) ||
      haveGlobalsChanged(kernel)) {
    py::object result = runInPython(run, call);
    auto wrap = [&](py::handle launcher) -> py::object {
      Launcher *own = findLauncher(launcher);
      return own ? py::object(py::capsule(own)) : py::none();
    };
    triton.attr("remember")(memories, key, compiled, result,
                            py::cpp_function(wrap));
    return result;
  }

  py::object stream = own(PyObject_CallOneArg(
      get(call.driver, FLAGTREE_NAME("get_current_stream")).ptr(),
      device.ptr()));
  py::object named,
      grid = evaluateGrid(call.grid, item(description, kNames), bound, named);
  if (parts.hasLargeTensor() &&
      py::len(triton.attr("find_overflow")(item(memory, kKernel), grid,
                                           makeTuple(bound))))
    return runInPython(run, call);
  auto *launcher = static_cast<Launcher *>(
      PyCapsule_GetPointer(item(memory, kLauncher).ptr(), nullptr));
  py::handle other = launcher->launch(grid, stream, item(memory, kFunction),
                                      bound, parts.getTensors());
  return borrow(other ? other : item(memory, kKernel));
}

/// Takes a pair of a kernel and a grid, then the kernel's arguments. pybind11's
/// own entry would make a tuple and a dictionary of them.
static PyObject *enterDispatcher(PyObject *self, PyObject *const *arguments,
                                 Py_ssize_t count, PyObject *names) {
  try {
    if (count == 0 || !PyTuple_Check(arguments[0]) ||
        PyTuple_GET_SIZE(arguments[0]) != 2)
      throw py::type_error("a launch needs a kernel and a grid");
    Call call{item(arguments[0], 1), {arguments + 1, arguments + count}, {}};
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); ++i)
      call.keywords.push_back(
          {borrow(item(names, i)), borrow(arguments[count + i])});
    return static_cast<Dispatcher *>(PyCapsule_GetPointer(self, nullptr))
        ->dispatch(item(arguments[0], 0), call)
        .release()
        .ptr();
  } catch (const std::exception &) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

/// `kernel[grid]`, where `self` is the dispatching function.
static PyObject *bindGrid(PyObject *self, PyObject *kernelAndGrid) {
  return PyMethod_New(self, kernelAndGrid);
}

py::object flagtree::makeDispatcher(py::object triton, FindLauncher find) {
  static PyMethodDef enter{
      "dispatch",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(enterDispatcher)),
      METH_FASTCALL | METH_KEYWORDS, nullptr},
      subscript{"__getitem__", bindGrid, METH_VARARGS, nullptr};
  // The releases whose `run` methods this file follows. A newer core may take
  // more, and then leaves their launches to Triton.
  triton.attr("releases") =
      py::make_tuple(py::make_tuple(3, 5), py::make_tuple(3, 9));
  py::capsule dispatcher(new Dispatcher(triton, find), [](void *made) {
    delete static_cast<Dispatcher *>(made);
  });
  py::object dispatch = own(PyCFunction_New(&enter, dispatcher.ptr()));
  return own(PyInstanceMethod_New(
      own(PyCFunction_New(&subscript, dispatch.ptr())).ptr()));
}
