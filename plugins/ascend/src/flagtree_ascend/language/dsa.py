"""`triton.experimental.tle.language.dsa`: the part of FlagOS's TLE that its Ascend kernels use."""

from flagtree_ascend.language import extension

extract_element = extension.get_element
extract_slice = extension.extract_slice
insert_slice = extension.insert_slice
parallel = extension.parallel
