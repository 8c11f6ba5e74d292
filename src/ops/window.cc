#include "ops/window.h"
