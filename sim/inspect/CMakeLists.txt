ibtwin_layer(inspect USES host LIBRARIES PRIVATE nlohmann_json::nlohmann_json)
include(pictures/page/embed.cmake)
