#ifndef SLUICE_TESTS_SUPPORT_BROWSER_H_
#define SLUICE_TESTS_SUPPORT_BROWSER_H_

#include <string>

namespace sluice::testing {

// A name that would add elements and run a script if a page took it for markup, and how it reads in
// the HTML of a page that kept it as text.
inline constexpr char kMarkupName[] = "</script><img/src=x/onerror=alert(1)>&amp;";
inline constexpr char kMarkupNameAsText[] =
    "&lt;/script&gt;&lt;img/src=x/onerror=alert(1)&gt;&amp;amp;";

// The HTML of a page's <main> once its scripts have run for three seconds of the page's time in
// headless Chromium, which is $CHROMIUM or else on PATH. Throws if the page logs an error.
std::string Rendered(const std::string& url);

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_BROWSER_H_
