ibtwin_layer(inspect ibtwin_host PRIVATE Boost::headers nlohmann_json::nlohmann_json)
include(page/embed.cmake)
