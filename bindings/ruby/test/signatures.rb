# frozen_string_literal: true

require "rbs"
require_relative "helper"

# `rbs validate` checks the signatures against one another. This checks them against the source. It has a process to
# itself, as the parser of rbs 2.1 can crash after GC.compact, which other tests call.
class SignaturesTest < TenrillTest
  def test_the_signatures_have_exactly_the_methods_of_the_source
    declared = Dir["#{ROOT}/bindings/ruby/sig/*.rbs"].flat_map do |path|
      RBS::Parser.parse_signature(File.read(path)).flat_map { |declaration| declared_methods(declaration, nil) }
    end
    assert_includes declared, "Tenrill::Tensor#eval"
    assert_equal [[], []], [source_methods - declared, declared - source_methods]
  end

  private

  def declared_methods(node, owner)
    case node
    when RBS::AST::Declarations::Class, RBS::AST::Declarations::Module
      node.members.flat_map { |member| declared_methods(member, [*owner, node.name].join("::")) }
    when RBS::AST::Members::MethodDefinition, RBS::AST::Members::AttrReader
      ["#{owner}#{node.kind == :singleton ? "." : "#"}#{node.name}"]
    when RBS::AST::Members::Alias then ["#{owner}##{node.new_name}"]
    else []
    end
  end

  def source_methods
    modules = ObjectSpace.each_object(Module).select { |each| each.to_s.match?(/\ATenrill\b/) }
    modules.flat_map { |each| own_methods(each, "#{each}#") + own_methods(each.singleton_class, "#{each}.") }
  end

  # The public methods and the constructor, but not the C functions, whose signatures are in native/functions.rb.
  def own_methods(holder, prefix)
    names = holder.public_instance_methods(false) + (holder.private_instance_methods(false) & [:initialize])
    names.grep_v(/\AT(F|FE|NR)_/).filter_map do |name|
      path, = holder.instance_method(name).source_location
      "#{prefix}#{name}" if path&.start_with?("#{ROOT}/bindings/ruby/lib")
    end
  end
end
