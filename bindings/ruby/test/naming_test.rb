# frozen_string_literal: true

require_relative "helper"

# Name scopes, and the methods and classes that open them.
class NamingTest < TenrillTest
  class Whole
    include Tenrill::Ops
    extend Tenrill::Naming

    def before = no_op
    def self.early = Tenrill.no_op

    name_scoped
    name_scoped :before

    def self.late = Tenrill.no_op
    def after = hidden
    def valid? = no_op
    def /(_other) = no_op
    def echo(first, *rest, key: 0, **options) = [first, rest, key, options, yield]

    protected

    def guarded = no_op

    private

    def hidden = no_op
  end

  class Part < Whole
    name_scoped def after = [super].first
    name_scoped def self.build = Tenrill.no_op
    def plain = no_op
    def secret = no_op
    private :secret
    name_scoped :secret
  end

  def test_scopes_nest_and_are_unique
    names = Array.new(2) { tf.name_scope("outer/") { tf.name_scope("dense") { tf.no_op.name } } }
    assert_equal %w[outer/dense/NoOp outer/dense_1/NoOp], names
    assert_equal "NoOp", tf.no_op.name
  end

  def test_re_entering_and_default_names
    scope = tf.name_scope("", default: "fallback") { graph.current_name_scope }
    assert_equal "fallback/NoOp", tf.name_scope("other") { tf.name_scope(scope) { tf.no_op.name } }
  end

  def test_scopes_are_per_thread_and_end_on_errors
    assert_equal "NoOp", tf.name_scope("mine") { Thread.new { tf.no_op.name }.value }
    assert_raises(IOError) { tf.name_scope("failing") { raise IOError } }
    assert_equal "", graph.current_name_scope
  end

  def test_a_whole_class_before_and_after_the_mark
    names = [Whole.new.before, Whole.early, Whole.late, Whole.new.after].map { |op| short_name(op) }
    assert_equal %w[Whole.before/NoOp Whole.early/NoOp Whole.late/NoOp Whole.after/Whole.hidden/NoOp], names
  end

  def test_names_are_escaped
    assert_equal %w[NamingTest.Whole.valid_/NoOp NamingTest.Whole._/NoOp], [Whole.new.valid?, Whole.new / 1].map(&:name)
  end

  def test_single_methods
    names = [Part.new.after, Part.build, Part.new.plain].map { |op| short_name(op) }
    assert_equal %w[Part.after/Whole.after/Whole.hidden/NoOp Part.build/NoOp NoOp], names
    assert_fails(NameError, /no method absent/) { Part.name_scoped(:absent) }
  end

  def test_visibility_is_kept
    assert Whole.private_method_defined?(:hidden)
    assert Whole.protected_method_defined?(:guarded)
    assert Part.private_method_defined?(:secret)
  end

  def test_arguments_and_blocks_are_kept
    assert_equal [1, [2], 3, { more: 4 }, 5], Whole.new.echo(1, 2, key: 3, more: 4) { 5 }
    assert_equal [[1, 2], [{ key: 3 }], 0, {}, 5], Whole.new.echo([1, 2], { key: 3 }) { 5 }
    tf.eager { assert_equal [[1, 2], [], 3, {}, 5], Whole.new.echo([1, 2], key: 3) { 5 } }
  end

  def test_a_method_at_the_top_level
    script = "extend Tenrill::Naming; name_scoped def layer = Tenrill.no_op; print layer.name"
    assert_equal "layer/NoOp", run_ruby("-rtenrill", "-e", script)
  end

  private

  def short_name(operation) = operation.name.gsub("NamingTest.", "")
end
