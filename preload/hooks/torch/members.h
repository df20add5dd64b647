// Publishes what a model's modules are called, and which blocks are its weights and its optimizer's
// state. Publishing needs the GIL.
#pragma once

#include "hooks/torch/python_objects.h"

namespace vramtrace::shim::torch {

// Publishes nothing if the model is as it was the last time. Returns whether `part` is in it.
bool PublishModel(const PythonObjects& python, Object model, Object part);

// Takes a TensorImpl. Returns 0 unless it is the weight of a model that was published.
uint32_t MemberOfWeight(const void* tensor);

void PublishOptimizer(const PythonObjects& python, Object optimizer);

}  // namespace vramtrace::shim::torch
