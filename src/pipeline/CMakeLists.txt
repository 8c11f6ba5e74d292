find_package(yaml-cpp REQUIRED)
# The target gained its namespace in yaml-cpp 0.8.
inferry_layer(pipeline USES media LIBRARIES $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
