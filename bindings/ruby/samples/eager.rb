# frozen_string_literal: true

# Fits a line with eager ops and a gradient tape.
require "tenrill"

Tenrill.eager do
  x = Tenrill.constant([0.0, 1.0, 2.0, 3.0])
  y = (3 * x) - 1
  slope = Tenrill.variable(0.0)
  offset = Tenrill.variable(0.0)

  200.times do
    tape = Tenrill::GradientTape.new
    loss = tape.record { (((slope * x) + offset - y)**2).reduce(:mean) }
    [slope, offset].zip(tape.gradient(loss, [slope, offset])) { |each, gradient| each.assign_sub(0.1 * gradient) }
  end

  line = [slope, offset].map { |each| each.to_f.round(2) }
  puts "slope and offset: #{line}"
  abort "the fit is wrong" unless line == [3, -1]
end
