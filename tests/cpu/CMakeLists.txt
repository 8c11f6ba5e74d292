inferry_test(cpu USES backends)

# `cpu` itself runs on the best instruction set. These are skipped where the processor lacks them.
foreach(isa avx512-paired avx512 avx2 sse4 baseline)
  add_test(NAME cpu_${isa} COMMAND cpu_test)
  set_tests_properties(cpu_${isa} PROPERTIES
    ENVIRONMENT INFERRY_ISA=${isa}
    SKIP_REGULAR_EXPRESSION "not an instruction set of this processor")
endforeach()
