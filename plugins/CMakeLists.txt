set(FRESHET_SDK_GRPC ${FRESHET_GRPC})
add_subdirectory(sdk/cpp)

file(GLOB sources CONFIGURE_DEPENDS *.cc library/*.cc stages/*.cc)
add_library(freshet_plugins STATIC ${sources})
target_link_libraries(freshet_plugins PUBLIC freshet_connectors freshet_sdk PRIVATE ${CMAKE_DL_LIBS})
# A plugin's own call costs more than anything here.
target_compile_options(freshet_plugins PRIVATE -O1)
set_target_properties(freshet_plugins PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

if(FRESHET_GRPC)
  file(GLOB sources CONFIGURE_DEPENDS grpc/*.cc)
  target_sources(freshet_plugins PRIVATE ${sources})
  target_link_libraries(freshet_plugins PRIVATE freshet_wire)
  target_compile_definitions(freshet_plugins PRIVATE FRESHET_GRPC)
  # One unit, since most of the time goes into gRPC's headers.
  set_target_properties(freshet_plugins PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
endif()
