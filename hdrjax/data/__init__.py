"""Where training and test images come from: layouts, downloads and the virtual camera."""
