# frozen_string_literal: true

module Tenrill
  # The place where the user's code called the gem.
  class CallSite
    GEM_FILES = ["#{__dir__}/", "#{__dir__}.rb", "<internal:"].freeze

    # Has the library record this place in the next ops, and gives `name` or else the variable that is being assigned.
    def self.record(name)
      site = new
      site.record
      name&.to_s || site.variable
    end

    def initialize
      limit = 16
      limit *= 4 until find(caller_locations(1, limit), limit)
    end

    def record
      Native.TNR_SetSource(@location.absolute_path || @location.path, @location.lineno) if @location
    end

    # The variable that the result of this very call is assigned to, if the source is at hand.
    def variable
      calls = candidates
      return if calls.none?(&:variable)

      (calls.one? && direct? ? calls.first : exact(calls))&.variable
    end

    private

    # Whether these frames were enough.
    def find(frames, limit)
      index = frames.index { |frame| !(frame.absolute_path || frame.path)&.start_with?(*GEM_FILES) }
      @entry, @location, @outer = frames[index - 1, 3] if index
      @outer || frames.size < limit
    end

    # The calls, on the user's line, of the method by which it entered the gem. Code from `eval` has no absolute path.
    def candidates
      path = @location&.absolute_path
      file = path && SourceFile[path]
      file ? file.calls(@entry.base_label, @location.lineno) : []
    end

    # A core method that calls the gem, as `sum` calls `+`, has a frame with its caller's line.
    def direct?
      @location.base_label == @entry.base_label || @outer&.lineno != @location.lineno || @outer.path != @location.path
    end

    # Ruby tells a frame's node only by parsing its file again, so this is kept for lines that leave a doubt.
    def exact(calls)
      node = SourceFile.parse { RubyVM::AbstractSyntaxTree.of(@location) }
      calls.find { |call| call.node_id == node&.node_id }
    end
  end
  private_constant :CallSite
end
