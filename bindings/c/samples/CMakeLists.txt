# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(TenrillSamples C)
find_package(Tenrill REQUIRED)
set(CMAKE_C_STANDARD 11)
add_compile_options(-Wall -Wextra -Werror)
link_libraries(Tenrill::tenrill)

foreach(sample hello predict train custom_op demo)
  add_executable(${sample} ${sample}.c)
endforeach()
add_library(plugin MODULE plugin.c)
