#!/bin/sh
# run.sh DIST MODEL: builds a program against the package, outside the checkout, and runs it with no environment.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
dotnet=$(command -v dotnet)
version=$(sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q;}' "$here/../../../../Cargo.toml")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset ArtifactsPath LD_LIBRARY_PATH
export NUGET_PACKAGES="$work/packages"

mkdir "$work/my app"
cd "$work/my app"
cp "$here/Program.cs" "$here/../../nuget.config" .
cat >App.csproj <<END
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net8.0</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
    <InvariantGlobalization>true</InvariantGlobalization>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
    <UseAppHost>false</UseAppHost>
  </PropertyGroup>
  <ItemGroup>
    <PackageReference Include="Tenrill" Version="$version" />
  </ItemGroup>
</Project>
END
dotnet build --source "$1" --configuration Debug --verbosity quiet -consoleLoggerParameters:NoSummary
env -i "$dotnet" bin/Debug/net8.0/App.dll "$2"

echo 'class Late { [Tenrill.NameScope] async Task Build() => await Task.Yield(); }' >Late.cs
if dotnet build --no-restore >build.log || ! grep -q 'Late.cs(1): error TNR001' build.log; then
  cat build.log
  echo 'A marked async method should fail the build with TNR001.' >&2
  exit 1
fi
