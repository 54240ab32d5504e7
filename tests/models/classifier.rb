# frozen_string_literal: true

# Writes the model of the debugger's guide. Its loss has a planted fault.
require "tenrill"

# Two classes from two features.
class Classifier
  include Tenrill::Ops
  extend Tenrill::Naming
  name_scoped

  def predict(features)
    weights = variable([[1.0, -1.0], [-2.0, 2.0]])
    logits = matmul(features, weights)
    softmax(logits, name: "chances")
  end

  def loss(chances, labels)
    surprise = log(chances)
    weighted = labels * surprise
    -weighted.reduce(:+)
  end
end

features = Tenrill.placeholder(:float32, shape: [nil, 2])
labels = Tenrill.placeholder(:float32, shape: [nil, 2])
chances = Classifier.new.predict(features)
loss = Classifier.new.loss(chances, labels)
Tenrill.session do |session|
  session.run(Tenrill.global_variables_initializer)
  signatures = { serving_default: Tenrill::Signature.new(inputs: { features: }, outputs: { chances: }),
                 score: Tenrill::Signature.new(inputs: { features:, labels: }, outputs: { loss: }) }
  Tenrill::SavedModel.save(session, File.join(__dir__, "classifier"), signatures:)
end
