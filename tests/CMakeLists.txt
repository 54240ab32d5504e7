# The C tests. PREFIX is an installed Tenrill or, with REFERENCE on, TensorFlow's own library and headers.
# Or LIBRARY is a build that is not installed, and RUNNER any command to run its tests under, such as an emulator.
cmake_minimum_required(VERSION 3.18)
project(TenrillTests C)
enable_testing()
option(REFERENCE "Build the tests of TensorFlow's calls against TensorFlow" OFF)
find_package(Threads REQUIRED)
set(CMAKE_C_STANDARD 11)
add_compile_options(-Wall -Wextra -Werror -O1 -g)
get_filename_component(ROOT "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)

function(add_support name)
  add_library(${name} STATIC c/support.c c/eager_support.c)
  target_compile_definitions(${name} PUBLIC ROOT="${ROOT}" TRAINED="${CMAKE_BINARY_DIR}/trained"
                                           PLUGIN="${CMAKE_BINARY_DIR}/libplugin${CMAKE_SHARED_MODULE_SUFFIX}" _GNU_SOURCE)
  target_include_directories(${name} PUBLIC c)
  target_link_libraries(${name} PUBLIC ${ARGN} m Threads::Threads)
endfunction()

if(REFERENCE)
  # The programs find their library through LD_LIBRARY_PATH alone, so that it can be swapped.
  set(CMAKE_SKIP_RPATH ON)
  add_support(support tensorflow tensorflow_framework)
  target_include_directories(support SYSTEM PUBLIC "${PREFIX}/include")
  target_link_directories(support PUBLIC "${PREFIX}/lib")
  target_link_options(support PUBLIC "-Wl,-rpath-link,${PREFIX}/lib")
elseif(LIBRARY)
  get_filename_component(PREFIX "${LIBRARY}/../.." ABSOLUTE)
  add_support(support "${LIBRARY}")
  target_include_directories(support PUBLIC "${ROOT}/include" "${ROOT}/bindings/c/include")
else()
  find_package(Tenrill REQUIRED PATHS "${PREFIX}" NO_DEFAULT_PATH)
  add_support(support Tenrill::tenrill)
endif()

# Runs a program with a library from `prefix`. Any further arguments are environment variables.
function(add_run name program prefix)
  separate_arguments(runner UNIX_COMMAND "${RUNNER}")
  add_test(NAME ${name} COMMAND ${runner} $<TARGET_FILE:${program}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "LD_LIBRARY_PATH=${prefix}/lib;${ARGN}")
endfunction()

# Tenrill must print nothing: a test's only output is its closing line.
function(add_silent_run name)
  add_run(${ARGV})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "^[1-9][0-9]* passed, 0 failed\r?\n$")
endfunction()

# c/api holds the tests of TensorFlow's calls, and c/own those of what only Tenrill does.
file(GLOB sources CONFIGURE_DEPENDS c/api/*.c)
if(NOT REFERENCE)
  file(GLOB own_sources CONFIGURE_DEPENDS c/own/*.c)
  list(APPEND sources ${own_sources})
endif()
if(RUNNER)
  # These look at the process's own threads, memory and CPU time, which are then the runner's.
  list(FILTER sources EXCLUDE REGEX "/own/(exhaustion|memory|process)[.]c$")
endif()
if(RUNNER MATCHES valgrind)
  # Valgrind cannot flush denormals, and counts as leaked what a forked child's vanished threads held.
  list(FILTER sources EXCLUDE REGEX "/(api/denormals|own/forking)[.]c$")
endif()
if(RUNNER MATCHES qemu)
  # QEMU 7 fails when the child of a process with threads starts one.
  list(FILTER sources EXCLUDE REGEX "/own/forking[.]c$")
endif()
if(WIN32)
  add_link_options(-static)
  add_library(bcryptprimitives MODULE c/bcryptprimitives.c)
  set_target_properties(bcryptprimitives PROPERTIES PREFIX "")
  # These fork.
  list(FILTER sources EXCLUDE REGEX "/own/(forking|saving)[.]c$")
endif()
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} support)
  if(REFERENCE)
    add_run(${name}_on_tensorflow ${name} "${PREFIX}")
    add_silent_run(${name}_swapped ${name} "${SWAP_PREFIX}")
  else()
    add_silent_run(${name} ${name} "${PREFIX}")
  endif()
endforeach()

# The plug-in finds the API in the program that loads it. TensorFlow's own kernels.h is not C, so both use ours.
add_library(plugin MODULE "${ROOT}/bindings/c/samples/plugin.c")
target_compile_options(plugin PRIVATE -fPIC)
target_include_directories(plugin PRIVATE "${ROOT}/include")
if(WIN32)
  target_link_libraries(plugin "${LIBRARY}")
endif()
target_include_directories(custom_ops BEFORE PRIVATE "${ROOT}/include")

# Tenrill trains and saves two networks. Then the library under test, and TensorFlow's Python, load them.
if(REFERENCE)
  find_package(Tenrill REQUIRED PATHS "${SWAP_PREFIX}" NO_DEFAULT_PATH)
  add_support(own_support Tenrill::tenrill)
  add_executable(train_networks c/own/train_networks.c)
  target_link_libraries(train_networks own_support)
  add_silent_run(train_networks train_networks "${SWAP_PREFIX}")
  add_test(NAME load_trained_in_python
           COMMAND "${PREFIX}/../bin/python" "${ROOT}/tests/conformance/load_trained.py" "${CMAKE_BINARY_DIR}/trained")
  set_tests_properties(load_trained_in_python PROPERTIES FIXTURES_REQUIRED trained)
endif()
add_executable(load_trained c/interchange/load_trained.c)
target_link_libraries(load_trained support)
add_run(load_trained load_trained "${PREFIX}")
set_tests_properties(train_networks PROPERTIES FIXTURES_SETUP trained)
set_tests_properties(load_trained PROPERTIES FIXTURES_REQUIRED trained)

if(NOT REFERENCE)
  add_executable(reloading c/reloading.c)
  target_include_directories(reloading PRIVATE "${ROOT}/include")
  target_link_libraries(reloading ${CMAKE_DL_LIBS})
  add_run(reloading reloading "${PREFIX}")
endif()

if(NOT REFERENCE AND NOT LIBRARY)
  set(calls "${CMAKE_BINARY_DIR}/calls.inc")
  add_custom_command(OUTPUT "${calls}" DEPENDS c/misuse/calls.py "${ROOT}/include/tenrill.h"
                     COMMAND python3 "${ROOT}/tests/c/misuse/calls.py" "${ROOT}/include/tenrill.h" "${calls}")
  add_executable(misuse c/misuse/misuse.c "${calls}")
  target_compile_options(misuse PRIVATE -O0)
  target_include_directories(misuse PRIVATE "${CMAKE_BINARY_DIR}")
  target_link_libraries(misuse support)
  add_silent_run(misuse misuse "${PREFIX}")

  foreach(isa avx2 portable)
    add_silent_run(saved_model_${isa} saved_model "${PREFIX}" TENRILL_ISA=${isa})
  endforeach()

  include(CheckLanguage)
  check_language(CXX)
  add_test(NAME static_cxx COMMAND static_cxx)
  if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    add_executable(static_cxx c/static_cxx.cc)
    target_link_libraries(static_cxx Tenrill::tenrill_static)
  else()
    message(WARNING "There is no C++ compiler, so the static_cxx test will not run.")
    set_tests_properties(static_cxx PROPERTIES DISABLED ON)
  endif()

  add_executable(demo "${ROOT}/bindings/c/samples/demo.c")
  target_link_libraries(demo Tenrill::tenrill)
  add_test(NAME demo COMMAND demo "${ROOT}/bindings/c/samples/xor_model")
  set_tests_properties(demo PROPERTIES PASS_REGULAR_EXPRESSION "13 -16.*: 0.000[0-9]* 1 1 0.000")

  add_test(NAME installation COMMAND sh "${ROOT}/tests/c/installation.sh" "${PREFIX}")

  # Each binding has a Makefile with the same targets.
  foreach(binding c csharp ruby)
    foreach(target test samples test-dist)
      add_test(NAME ${binding}_${target}
               COMMAND make -C "${ROOT}/bindings/${binding}" ${target} "PREFIX=${PREFIX}" "CMAKE=${CMAKE_COMMAND}"
                       "OUT=${CMAKE_BINARY_DIR}/bindings/${binding}" "DIST=${CMAKE_BINARY_DIR}/dist")
      set_tests_properties(${binding}_${target} PROPERTIES TIMEOUT 600 RESOURCE_LOCK ${binding})
    endforeach()
  endforeach()
  add_test(NAME debug_dump COMMAND sh "${ROOT}/tests/c/debug_dump.sh" "${PREFIX}" $<TARGET_FILE:demo> $<TARGET_FILE:eager_tape>)
  add_test(NAME wrappers_are_current COMMAND python3 -m scripts.wrappers --check "${PREFIX}/lib/libtenrill.so"
           WORKING_DIRECTORY "${ROOT}")
endif()
