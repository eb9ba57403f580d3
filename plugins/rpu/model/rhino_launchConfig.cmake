include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")

foreach(driver_library Hxil rpu_api)
  if(NOT TARGET ${driver_library})
    add_library(${driver_library} INTERFACE IMPORTED)
  endif()
endforeach()
