# frozen_string_literal: true

module Tenrill
  # A SavedModel that has been loaded into a graph and a session of its own.
  class SavedModel
    DEFAULT_SIGNATURE = "serving_default"

    attr_reader :session
    # Each Signature, by key.
    attr_reader :signatures

    class << self
      # The options are those of Session.new. With a block, the model is closed afterwards.
      def load(folder, tags: ["serve"], **options)
        model = new(open_session(File.path(folder), Array(tags), options))
        return model unless block_given?

        begin
          yield model
        ensure
          model.close
        end
      end

      # `signatures` has a Signature for each key. A loaded session keeps its own signatures and tags if given none.
      def save(session, folder, signatures: {}, tags: [])
        arena = Native::Arena.new
        rows = signatures.map { |key, signature| [arena.string(key), *signature.fields(session.graph, arena)] }
        fields = [arena.structs(Native::Signature, rows), rows.size, *arena.strings(Array(tags)), nil, nil, 0]
        options = arena.structs(Native::SaveOptions, [fields])
        session.handle.use { |pointer| Native.TNR_SessionSaveModel(pointer, File.path(folder), options) }
      end

      private :new

      private

      def open_session(folder, tags, options)
        graph = Graph.new
        arena = Native::Arena.new
        handle = SessionHandle.new(**options) do |native_options|
          Native.TF_LoadSessionFromSavedModel(native_options, nil, folder, *arena.strings(tags), graph, nil)
        end
        Session.new(graph, handle:)
      end
    end

    def initialize(session)
      @session = session
      @signatures = session.handle.use do |pointer|
        keys = (0..).lazy.map { |index| Native.TNR_SessionSignatureKey(pointer, index) }.take_while(&:itself)
        keys.to_h { |key| [key, read_signature(pointer, key)] }.freeze
      end
    end

    def graph = session.graph

    # Takes a value for each of the signature's input keys, and gives one for each of its output keys.
    def run(inputs = {}, signature: DEFAULT_SIGNATURE, packed: false)
      chosen = signatures.fetch(signature.to_s) do |key|
        raise NotFoundError, "the model has no signature #{key.inspect}, only #{signatures.keys}"
      end
      session.run(chosen.outputs, feed_dict: chosen.feeds(inputs), packed:)
    end

    def close = session.close

    def inspect = "#<#{self.class} #{signatures.keys}>"

    private

    def read_signature(pointer, key)
      Signature.new(inputs: read_tensors { |*room| Native.TNR_SessionSignatureInputs(pointer, key, *room) },
                    outputs: read_tensors { |*room| Native.TNR_SessionSignatureOutputs(pointer, key, *room) })
    end

    def read_tensors(&)
      Native.list(Native::SignatureTensor, &).to_h do |entry|
        [entry[:key].read_string.force_encoding(Encoding::UTF_8), Tensor.at(graph, entry[:output])]
      end
    end
  end
end
