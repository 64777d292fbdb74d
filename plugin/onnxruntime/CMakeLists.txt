# Only ONNX Runtime's headers are needed: nothing links to it.
set(ONNXRUNTIME_ROOT "" CACHE PATH "Where ONNX Runtime 1.24 or later lies")
set(roots ${ONNXRUNTIME_ROOT} $ENV{ONNXRUNTIME_ROOT} $ENV{CONDA_PREFIX})
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h HINTS ${roots}
          PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session)
if(ONNXRUNTIME_INCLUDE_DIR)
  file(STRINGS ${ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h line REGEX "^#define ORT_API_VERSION")
  string(REGEX MATCH "[0-9]+" api_version "${line}")
endif()
if(NOT api_version GREATER_EQUAL 24)
  message(NOTICE "libtenon_ort.so is not built: set ONNXRUNTIME_ROOT to ONNX Runtime 1.24 or later")
  unset(ONNXRUNTIME_INCLUDE_DIR CACHE)
  return()
endif()

add_library(tenon_ort_headers INTERFACE)
target_include_directories(tenon_ort_headers SYSTEM INTERFACE ${ONNXRUNTIME_INCLUDE_DIR})

# It loads the libtenon.so that lies beside it.
add_library(tenon_ort MODULE factory.c kernels.c provider.c)
target_link_libraries(tenon_ort PRIVATE tenon_headers tenon_ort_headers ${CMAKE_DL_LIBS})

# The example and its test do link to it.
find_library(ONNXRUNTIME_LIBRARY onnxruntime HINTS ${roots}
             PATH_SUFFIXES lib)
