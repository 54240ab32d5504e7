# frozen_string_literal: true

# train.rb FOLDER: teaches a network exclusive or, and saves it there as a SavedModel.
require "tenrill"

# Its ops land in scopes such as Network.call/Network.dense/.
class Network
  include Tenrill::Ops
  extend Tenrill::Naming
  name_scoped

  def call(bits) = sigmoid(dense(tanh(dense(bits, 8)), 1))

  private

  def dense(input, width)
    weights = variable(random_normal([input.shape.last, width], seed: width))
    bias = variable(0.0, shape: [width])
    matmul(input, weights) + bias
  end
end

folder = ARGV.fetch(0)
examples = [[0, 0], [0, 1], [1, 0], [1, 1]]
answers = [[0], [1], [1], [0]]

bits = Tenrill.placeholder(:float32, shape: [nil, 2])
odd = Network.new.call(bits)
loss = ((odd - answers)**2).reduce(:mean)
step = Tenrill::Train::AdamOptimizer.new(0.05).minimize(loss)

Tenrill.session do |session|
  session.run(Tenrill.global_variables_initializer)
  300.times { session.run(step, feed_dict: { bits => examples }) }
  puts "loss after training: #{loss.eval(feed_dict: { bits => examples })}"
  signature = Tenrill::Signature.new(inputs: { bits: }, outputs: { odd: })
  Tenrill::SavedModel.save(session, folder, signatures: { serving_default: signature })
end

predictions = Tenrill::SavedModel.load(folder) { |model| model.run({ bits: examples }).fetch("odd") }
abort "the saved model is wrong: #{predictions}" unless predictions.flatten.map(&:round) == answers.flatten
