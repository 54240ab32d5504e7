# frozen_string_literal: true

module Tenrill
  # The calls in a Ruby file, and the variables that their results are assigned to.
  class SourceFile
    Call = Struct.new(:node_id, :variable)
    CALLS = { FCALL: 0, VCALL: 0, CALL: 1, OPCALL: 1, QCALL: 1 }.freeze # Which child is the method's name.
    PARSER_LOCK = Mutex.new

    @known = {}

    class << self
      # A file is parsed again only if it changes.
      def [](path)
        time = File.mtime(path)
        known_time, file = @known[path]
        return file if known_time == time

        new(parse { RubyVM::AbstractSyntaxTree.parse_file(path) }).tap { |parsed| @known[path] = [time, parsed] }
      rescue SystemCallError
        nil
      end

      # The block's node, or nil if the source cannot be had. The parser's warnings were shown when the file loaded.
      def parse
        PARSER_LOCK.synchronize do
          verbose = $VERBOSE
          $VERBOSE = nil
          yield
        rescue StandardError, SyntaxError
          nil
        ensure
          $VERBOSE = verbose
        end
      end
    end

    def initialize(root)
      @variables = {}
      @calls = {}
      pending = [root]
      while (node = pending.pop)
        note_assignment(node)
        note_call(node)
        pending.concat(node.children.grep(RubyVM::AbstractSyntaxTree::Node))
      end
    end

    # The calls of the method `name` whose text spans `line`.
    def calls(name, line) = @calls.fetch([name, line], [])

    private

    def note_call(node)
      position = CALLS[node.type] or return
      call = Call.new(node.node_id, @variables[node.node_id])
      name = node.children[position].name
      (node.first_lineno..node.last_lineno).each { |line| (@calls[[name, line]] ||= []) << call }
    end

    def note_assignment(node)
      case [node.type, *node.children]
      in [:MASGN, values, targets, _] if values&.type == :LIST && targets
        targets.children.zip(values.children) { |target, value| assign(target, value) if target }
      in [:ATTRASGN, _, _, arguments] then assign(node, arguments&.children&.first)
      in [:LASGN | :DASGN | :IASGN | :CVASGN | :GASGN | :CDECL, *, value] then assign(node, value)
      else nil
      end
    end

    # Follows `value` to each call whose result it may be.
    def assign(target, value)
      return unless value.is_a?(RubyVM::AbstractSyntaxTree::Node)

      case value.type
      when :BEGIN, :BLOCK then assign(target, value.children.last)
      when :IF, :UNLESS then value.children.drop(1).each { |branch| assign(target, branch) }
      when :OR then value.children.each { |side| assign(target, side) }
      else @variables[value.node_id] = variable_name(target)
      end
    end

    # Without its sigil or its "=". Nil for `items[index] =`.
    def variable_name(target) = target.children.grep(Symbol).first&.[](/[[:word:]]+/)
  end
  private_constant :SourceFile
end
