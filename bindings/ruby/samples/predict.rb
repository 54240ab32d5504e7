# frozen_string_literal: true

# predict.rb FOLDER: loads a Keras model of exclusive or, and runs it by signature key.
require "tenrill"

examples = [[0, 0], [0, 1], [1, 0], [1, 1]]

Tenrill::SavedModel.load(ARGV.fetch(0)) do |model|
  predictions = model.run({ bits: examples }, signature: "serving_default").fetch("output_0").flatten
  examples.zip(predictions) do |(left, right), prediction|
    puts "#{left} xor #{right} is #{prediction.round(3)}"
    abort "that is wrong" unless prediction.round == left ^ right
  end
end
