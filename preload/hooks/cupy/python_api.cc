#include "hooks/cupy/python_api.h"

#include "loader/real_function.h"

namespace vramtrace::shim::cupy {

bool PythonApi::Bind() {
  return LookUp(none, "_Py_NoneStruct") && LookUp(true_value, "_Py_TrueStruct") &&
         LookUp(holds_gil, "PyGILState_Check") && LookUp(retain, "Py_IncRef") &&
         LookUp(release, "Py_DecRef") && LookUp(error, "PyErr_Occurred") &&
         LookUp(clear_error, "PyErr_Clear") && LookUp(handled_exception, "PyErr_GetExcInfo") &&
         LookUp(modules, "PyImport_GetModuleDict") && LookUp(new_module, "PyModule_New") &&
         LookUp(dict_of_module, "PyModule_GetDict") &&
         LookUp(add_functions, "PyModule_AddFunctions") && LookUp(new_dict, "PyDict_New") &&
         LookUp(item, "PyDict_GetItemString") && LookUp(set_item, "PyDict_SetItemString") &&
         LookUp(merge, "PyDict_Merge") && LookUp(length, "PyObject_Size") &&
         LookUp(tuple_item, "PyTuple_GetItem") && LookUp(attribute, "PyObject_GetAttr") &&
         LookUp(intern, "PyUnicode_InternFromString") &&
         LookUp(compare_text, "PyUnicode_Compare") &&
         LookUp(as_unsigned, "PyLong_AsUnsignedLongLongMask") &&
         LookUp(open_capsule, "PyCapsule_GetPointer");
}

Object PythonApi::Global(const char* module, const char* name) const {
  Object found = item(modules(), module);
  Object globals = found != nullptr ? dict_of_module(found) : nullptr;
  clear_error();
  return globals != nullptr ? item(globals, name) : nullptr;
}

}  // namespace vramtrace::shim::cupy
