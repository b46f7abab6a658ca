add_executable(draw_layers draw.cpp)
target_link_libraries(draw_layers PRIVATE plugdnn_check)
set_target_properties(draw_layers PROPERTIES OUTPUT_NAME plugdnn-draw-layers)
