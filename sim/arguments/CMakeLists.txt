ibtwin_layer(arguments USES topology LIBRARIES nlohmann_json::nlohmann_json)
