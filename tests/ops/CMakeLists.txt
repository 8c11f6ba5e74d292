inferry_test(ops USES ops)
