AllCops:
  NewCops: enable
  SuggestExtensions: false
  TargetRubyVersion: 3.1

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Style/ModuleFunction:
  EnforcedStyle: extend_self

Metrics/ParameterLists:
  CountKeywordArgs: false

# The generated methods have the number, the parameters and the names of TensorFlow's ops.
Metrics:
  Exclude: [lib/tenrill/raw.rb]

Naming:
  Exclude: [lib/tenrill/raw.rb]

Naming/PredicateName:
  Exclude: [lib/tenrill/raw.rb]

# This measure counts every assertion and every operator on tensors.
Metrics/AbcSize:
  Exclude: [test/*]
