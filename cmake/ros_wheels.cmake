# Targets imported from the ROS wheels name include folders of the computer that built them, and CMake
# refuses a folder that does not exist. Only builds against the wheels include this file.
function(vt_bridge_drop_missing_includes)
  get_directory_property(targets IMPORTED_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    if(folders)
      set(kept "")
      foreach(folder IN LISTS folders)
        if(EXISTS "${folder}" OR folder MATCHES "^\\$<")
          list(APPEND kept "${folder}")
        endif()
      endforeach()
      set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${kept}")
    endif()
  endforeach()
endfunction()

cmake_language(DEFER CALL vt_bridge_drop_missing_includes)
