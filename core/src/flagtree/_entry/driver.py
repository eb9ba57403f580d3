from triton.backends import driver

from flagtree import triton_compat

Placeholder = triton_compat.placeholder(driver.DriverBase)
