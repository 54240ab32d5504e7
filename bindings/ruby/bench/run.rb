# frozen_string_literal: true

# Times the binding on y = x * x. Each figure is the best of several rounds.
require "benchmark"
require "tenrill"

def seconds(calls, &)
  Array.new(7) do
    GC.start
    Benchmark.realtime { calls.times(&) } / calls
  end.min
end

def report(label, time, note = nil)
  figure = time < 1e-3 ? "#{(time * 1e6).round(2)} us" : "#{(time * 1e3).round(1)} ms"
  puts "#{label.ljust(42)}#{figure.rjust(10)}  #{note}".rstrip
end

x = Tenrill.placeholder(:float32)
y = x * x
session = Tenrill.session
report "small run (4 floats in and out)", seconds(20_000) { session.run(y, feed_dict: { x => [1.0, 2.0, 3.0, 4.0] }) }

bytes = [1.5].pack("f") * 25_000_000
copy = seconds(1) { FFI::MemoryPointer.new(1, bytes.bytesize, false).put_bytes(0, bytes) }
input = Tenrill::Packed.new(bytes, :float32)
output = session.run(y, feed_dict: { x => input }, packed: true)
report "100 MB: one memcpy to new memory", copy
{ "in" => -> { Tenrill::Packed.new(bytes, :float32) }, "out" => -> { output.data } }.each do |direction, action|
  time = seconds(1) { action.call }
  report "100 MB #{direction}", time, "#{(time / copy).round(1)} copies"
end
report "100 MB run, Packed to Packed", seconds(1) { session.run(y, feed_dict: { x => input }, packed: true) }
report "100 MB run, String to String",
       seconds(1) { session.run(y, feed_dict: { x => Tenrill::Packed.new(bytes, :float32) }, packed: true).data }

vector = Tenrill.eager { Tenrill.constant([1.0, 2.0, 3.0, 4.0]) }
report "eager add", seconds(10_000) { vector + vector }
report "building one op", seconds(2000) { x + y }
