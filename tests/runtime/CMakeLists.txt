inferry_test(runtime USES engine)
