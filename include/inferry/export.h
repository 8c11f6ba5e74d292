#pragma once

// Marks what libinferry exports; everything else is hidden.
#define INFERRY_API __attribute__((visibility("default")))
