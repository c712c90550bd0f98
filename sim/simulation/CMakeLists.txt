ibtwin_layer(simulation USES firmware manager inspect LIBRARIES nlohmann_json::nlohmann_json)
