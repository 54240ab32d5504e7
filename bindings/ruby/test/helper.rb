# frozen_string_literal: true

require "minitest/autorun"
require "timeout"
require "tmpdir"
require "tenrill"

# Gives each test a default graph of its own.
class TenrillTest < Minitest::Test
  ROOT = File.expand_path("../../..", __dir__)

  def setup = Tenrill.reset_default_graph

  private

  def tf = Tenrill

  def graph = Tenrill.default_graph

  def assert_fails(error, pattern, &) = assert_match(pattern, assert_raises(error, &).message)

  def assert_close(expected, actual, delta = 1e-4)
    assert_equal [expected].flatten.size, [actual].flatten.size
    [expected].flatten.zip([actual].flatten) { |wanted, given| assert_in_delta wanted, given, delta }
  end

  # Runs a script with the gem in a new process, and gives all that it printed.
  def run_ruby(*arguments, **options)
    command = [RbConfig.ruby, "-w", "-I#{ROOT}/bindings/ruby/lib", *arguments]
    output = IO.popen(command, err: %i[child out], **options, &:read)
    assert_predicate Process.last_status, :success?, output
    output
  end
end
