# frozen_string_literal: true

require "pathname"
require_relative "helper"

class SavingTest < TenrillTest
  COUNTER = "#{ROOT}/tests/models/counter".freeze

  def setup
    super
    @folder = Pathname(Dir.mktmpdir)
  end

  def teardown = @folder.rmtree

  def test_checkpoints
    weights = tf.variable([1.0, 2.0])
    tf.session do |session|
      [weights.initializer, weights.assign([3, 4])].each { |step| session.run(step) }
      session.save(@folder / "checkpoint")
    end
    assert_equal [3, 4], tf.session.restore(@folder / "checkpoint").run(weights)
    assert_raises(Tenrill::NotFoundError) { tf.session.restore(@folder / "absent") }
  end

  def test_saves_and_loads_signatures_and_tags
    x = tf.placeholder(:float32, shape: [nil])
    scale = tf.variable(3.0).tap { |variable| variable.initializer.run }
    signatures = { scale: Tenrill::Signature.new(inputs: { x: }, outputs: { y: x * scale, größe: tf.size(x) }),
                   serving_default: Tenrill::Signature.new(inputs: {}, outputs: { scale: }) }
    Tenrill::SavedModel.save(graph.default_session, @folder, signatures:, tags: %w[one two])
    model = Tenrill::SavedModel.load(@folder, tags: %w[one two], threads: 1)
    assert_equal({ "y" => [3, 6], "größe" => 2 }, model.run({ x: [1, 2] }, signature: :scale))
    assert_equal [{ "scale" => 3 }, [nil]], [model.run, model.signatures["scale"].inputs["x"].shape]
  end

  def test_runs_a_model_from_tensorflow_and_saves_it_again
    Tenrill::SavedModel.load(COUNTER) do |model|
      model.run({ step: 1 }, signature: "add")
      Tenrill::SavedModel.save(model.session, @folder)
    end
    result = Tenrill::SavedModel.load(@folder).run({ x: [[1, 0]] }, signature: "scale", packed: true)
    assert_equal [[3, 4]], result["output_0"].value
  end

  def test_fine_tunes_a_loaded_model
    model = Tenrill::SavedModel.load(COUNTER)
    signature = model.signatures["scale"]
    step = Tenrill::Train::GradientDescentOptimizer.new(1).minimize(signature.outputs["output_0"])
    model.session.as_default { tf.global_variables_initializer.run }
    model.session.run(step, feed_dict: { signature.inputs["x"] => [[1, 0]] })
    assert_equal [[1, 2]], model.run({ x: [[1, 0]] }, signature: "scale")["output_0"]
  end

  def test_wrong_folders_tags_and_keys
    assert_raises(Tenrill::NotFoundError) { Tenrill::SavedModel.load(@folder) }
    assert_fails(Tenrill::NotFoundError, /serve/) { Tenrill::SavedModel.load(COUNTER, tags: "x") }
    model = Tenrill::SavedModel.load(COUNTER)
    assert_fails(Tenrill::NotFoundError, /"add", "scale"/) { model.run }
    assert_fails(ArgumentError, /\["step"\], not \["x"\]/) { model.run({ x: 1 }, signature: "add") }
    model.close
    assert_raises(Tenrill::FailedPreconditionError) { model.run({ step: 1 }, signature: "add") }
  end
end
