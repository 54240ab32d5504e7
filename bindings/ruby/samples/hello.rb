# frozen_string_literal: true

# Builds a small graph, shows how it named itself, and runs it.
require "tenrill"

x = Tenrill.placeholder(:float32, shape: [nil, 2])
weights = Tenrill.constant([[1.0, -2.0], [3.0, 4.0]])
y = Tenrill.matmul(x, weights) + 1

result = y.eval(feed_dict: { x => [[10, 1]] })
puts "#{y.name} = #{y.to_math(true)}, made at #{y.source}, is #{result}"
abort "the result is wrong" unless y.name == "y" && result == [[14.0, -15.0]]
