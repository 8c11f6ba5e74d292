#pragma once

#include "formats/keras/hdf5.h"
#include "formats/keras/model.h"

namespace inferry::keras {

// Gives each supported layer of the model its weights from the file, in either of the layouts that Keras writes.
// Throws if a layer would get too few or too many. Their shapes are checked on import.
void assign_weights(Layer& model, const Hdf5File& file, const Version& version);

}  // namespace inferry::keras
