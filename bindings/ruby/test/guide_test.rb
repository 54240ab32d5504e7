# frozen_string_literal: true

require_relative "helper"

# Runs the guide's examples as one script, in which each `code # => value` is a check.
class GuideTest < TenrillTest
  CHECK = <<~'RUBY'
    def check(actual, expected) = puts(actual == expected ? "ok" : "#{actual.inspect} is not #{expected.inspect}")
  RUBY

  def test_the_examples
    examples = File.read("#{ROOT}/docs/ruby.md", encoding: "UTF-8").scan(/^```ruby\n(.*?)^```/m).join
    output = Dir.mktmpdir do |folder|
      File.write("#{folder}/guide.rb", CHECK + examples.gsub(/^(.+?) +# => (.+)$/, 'check((\1), \2)'))
      run_ruby("guide.rb", chdir: folder).lines(chomp: true)
    end
    assert_includes output, "ok"
    assert_equal examples.scan(/# => |# Prints "(.*)"/).map { |(printed)| printed || "ok" }, output
  end
end
