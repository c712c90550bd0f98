# Compiles topologies/*.net into the library.
function(ibtwin_embed_topologies target)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/topologies/*.net)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(path ${files})
    get_filename_component(name ${path} NAME_WE)
    file(READ ${path} text)
    string(APPEND BUILT_IN_ROWS "BuiltIn{\"${name}\", R\"net(${text})net\"},\n")
  endforeach()
  configure_file(generators/built_in.cpp.in built_in.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp)
endfunction()

ibtwin_layer(topology USES wire
             LIBRARIES ibtwin_fmt nlohmann_json::nlohmann_json)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
target_include_directories(ibtwin_topology SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
ibtwin_embed_topologies(ibtwin_topology)
