# frozen_string_literal: true

module Tenrill
  # Extend a class or a module with this to put the ops of its methods in scopes such as `Encoder.layer/`.
  module Naming
    # Marks the methods named or, given none, all that this class itself defines, before the mark and after it.
    def name_scoped(*names)
      owner = is_a?(Module) ? self : Object
      names.empty? ? Marker.mark_all(owner) : names.each { |name| Marker.mark(owner, name) }
      names.one? ? names.first : names
    end

    # Replaces methods in place, so that a later `private` or `module_function` applies as it would have.
    module Marker
      HOOKS = %i[method_added singleton_method_added].freeze
      VISIBILITIES = %i[private protected public].freeze

      class << self
        # `name_scoped def self.build` passes the same Symbol as `name_scoped def build`.
        def mark(owner, name)
          holders = [owner, owner.singleton_class].select { |holder| defines?(holder, name) }
          raise NameError.new("#{owner} defines no method #{name}", name) if holders.empty?

          holders.each { |holder| wrap(owner, holder, name) }
        end

        def mark_all(owner)
          [owner, owner.singleton_class].zip(HOOKS) do |holder, hook|
            (holder.instance_methods(false) + holder.private_instance_methods(false)).each do |name|
              wrap(owner, holder, name)
            end
            owner.singleton_class.prepend(watcher(owner, holder, hook))
          end
        end

        # A "/" would end the scope's name, and comes only from the operator.
        def scope(owner, name) = "#{"#{owner.name}." if owner.name && owner != Object}#{name}".tr("/", "_")

        private

        def watcher(owner, holder, hook)
          wrap = method(:wrap)
          Module.new do
            define_method(hook) do |name|
              wrap.call(owner, holder, name) if equal?(owner)
              super(name)
            end
          end
        end

        def defines?(holder, name) = holder.method_defined?(name, false) || holder.private_method_defined?(name, false)

        # A wrapper is never wrapped, and the hooks that wrapping sets off are ignored.
        def wrap(owner, holder, name)
          return if Defaults[:wrapping] || HOOKS.include?(name)

          original = own_method(holder, name)
          return if original.nil? || original.source_location.to_a.first == __FILE__

          visibility = VISIBILITIES.find { |kind| holder.send(:"#{kind}_method_defined?", name, false) }
          Defaults.with(wrapping: true) { redefine(owner, holder, name, original) }
          holder.send(visibility, name)
        end

        # Looks past prepended modules. Nil if `holder` only changed the visibility of an inherited method.
        def own_method(holder, name)
          method = holder.instance_method(name)
          method = method.super_method until method.nil? || method.owner == holder
          method
        end

        def redefine(owner, holder, name, original)
          holder.alias_method(name, name) # Ruby does not warn of replacing a method that has an alias.
          holder.define_method(name) do |*arguments, &block|
            next original.bind_call(self, *arguments, &block) if Tenrill.executing_eagerly?

            Tenrill.name_scope(Marker.scope(owner, name)) { original.bind_call(self, *arguments, &block) }
          end
          holder.send(:ruby2_keywords, name)
        end
      end
    end
    private_constant :Marker
  end
end
