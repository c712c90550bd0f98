# Compiles the report's page, with its style and script inside it, into ibtwin_inspect.
set(page ${CMAKE_CURRENT_LIST_DIR})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${page}/report.html ${page}/report.css ${page}/report.js ${page}/summary.js)
file(READ ${page}/report.css REPORT_STYLE)
file(READ ${page}/report.js REPORT_SCRIPT)
file(READ ${page}/summary.js SUMMARY_SCRIPT)
file(READ ${page}/report.html REPORT_PAGE)
string(CONFIGURE "${REPORT_PAGE}" REPORT_PAGE @ONLY)
configure_file(${page}/report_template.cpp.in report_template.cpp @ONLY)
target_sources(ibtwin_inspect PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/report_template.cpp)
