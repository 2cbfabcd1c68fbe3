#include "core/config/yaml.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "core/config/spelling.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace sluice {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string YamlError(const std::string& text) {
  return std::string(YamlDocument::Parse(text, "f.yaml").status().message());
}

TEST(Yaml, AnErrorGivesTheFileTheLineAndThePath) {
  const auto document = YamlDocument::Parse("a:\n  b:\n    - x\n    - c:\n\n      d: 1\n", "f");
  ASSERT_TRUE(document.ok()) << document.status();
  const YamlNode item = document->root().Find("a")->Find("b")->AsList("a list")->at(1);
  EXPECT_EQ(item.Find("d")->Error("no").message(), "f:6: a.b[1].d: no");
  EXPECT_EQ(item.Find("c")->AsCount().status().message(),
            "f:4: a.b[1].c: expected a whole number, but found nothing");
}

TEST(Yaml, AMergeAddsOnlyTheKeysThatAreMissing) {
  const auto document =
      YamlDocument::Parse("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {<<: [*a, *b], x: 5}", "f");
  ASSERT_TRUE(document.ok()) << document.status();
  const YamlNode merged = *document->root().Find("c");
  EXPECT_TRUE(merged.CheckKeys({"x", "y", "z"}).ok());
  EXPECT_EQ(merged.Find("x")->text(), "5");
  EXPECT_EQ(merged.Find("y")->text(), "2");
  EXPECT_EQ(merged.Find("z")->text(), "4");
}

TEST(Yaml, RefusesWhatWouldBeLostOrMisread) {
  EXPECT_EQ(YamlError("a: 1\nb: 2\n\"a\": 3\n"),
            "f.yaml:3: \"a\" is already set on line 1; keep one of the two");
  EXPECT_THAT(YamlError("a: 1\n---\nb: 2\n"), StartsWith("f.yaml:2: a second YAML document"));
  EXPECT_THAT(YamlError("a: !secret x\n"), StartsWith("f.yaml:1: the tag \"!secret\""));
  EXPECT_THAT(YamlError("a: 1\n[b]: 2\n"), StartsWith("f.yaml:2: a key must be text"));
  EXPECT_THAT(YamlError("a: {<<: 1}"), HasSubstr("<< takes the alias of a map"));
  EXPECT_THAT(YamlError("a: 1\nb: \"x\n"), StartsWith("f.yaml:3: not valid YAML"));
  EXPECT_THAT(YamlError("a:\n  b: 1\n\tc: 2\n"), HasSubstr("indent with spaces"));
  EXPECT_THAT(YamlError("a: 1\nb: caf\xe9\n"), StartsWith("f.yaml:2: this is not UTF-8"));
  EXPECT_THAT(YamlError(std::string("a: 1\n\0\0", 7)), StartsWith("f.yaml:2: this is not UTF-8"));
  EXPECT_THAT(YamlError("a: 1\rb: 2\r"), HasSubstr("CR alone"));
  EXPECT_THAT(YamlError("a:\u00a0x\n"), HasSubstr("1: this line has a no-break space"));
  EXPECT_THAT(YamlError("a:\n \u00a0x: 1\n"), HasSubstr("2: this line has a no-break space"));
  EXPECT_EQ(YamlError("a: x\u00a0y  # note:\u00a0z\n"), "");
  EXPECT_THAT(YamlError(","), StartsWith("f.yaml:1: "));
}

TEST(Yaml, DocumentMarkersAroundOneDocumentAreFine) {
  EXPECT_EQ(YamlError("%YAML 1.1\n---\na: !!str 1\n...\n"), "");
  EXPECT_EQ(YamlError("---\na: 1\n---\n"), "");
}

TEST(Yaml, BoundsNesting) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_EQ(YamlError(nested(100)), "");
  EXPECT_THAT(YamlError(nested(101)), HasSubstr("nest more than 100 deep"));
  EXPECT_THAT(YamlError(std::string(1 << 20, '[')), HasSubstr("nest more than 100 deep"));
  std::string dashes;
  for (int i = 0; i < 100'000; ++i) dashes += "- ";
  EXPECT_THAT(YamlError(dashes), HasSubstr("nest more than 100 deep"));
  EXPECT_THAT(YamlError("a: &a " + nested(99) + "\nb: [*a]"), HasSubstr("2: lists and maps nest"));
  EXPECT_THAT(YamlError("a: &a [*a]"), HasSubstr("inside its own anchor"));
}

TEST(Yaml, BoundsWhatBracketsHold) {
  EXPECT_THAT(YamlError("[" + std::string(1'000'000, ',')), HasSubstr("more than 1,000,000 items"));
}

TEST(Yaml, BoundsWhatAliasesExpandTo) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i) {
    absl::StrAppend(&bomb, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
  }
  EXPECT_THAT(YamlError(bomb), HasSubstr("aliases expand to more than 16"));

  std::string echoes = "a: &a " + std::string(100'000, 'x') + "\nb:\n";
  for (int i = 0; i < 200; ++i) echoes += "- *a\n";
  EXPECT_THAT(YamlError(echoes), HasSubstr("aliases expand to more than 16"));
}

TEST(Spelling, SuggestsACloseWordOrListsThemAll) {
  const absl::string_view known[] = {"burst", "window", "refill_every"};
  EXPECT_EQ(SuggestSpelling("brust", known), "did you mean \"burst\"?");
  EXPECT_EQ(SuggestSpelling("WINDOW", known), "did you mean \"window\"?");
  EXPECT_EQ(SuggestSpelling("refillEvery", known), "did you mean \"refill_every\"?");
  EXPECT_EQ(SuggestSpelling("colour", known), "expected burst, window or refill_every");
}

}  // namespace
}  // namespace sluice
