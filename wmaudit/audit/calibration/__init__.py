"""Takes out of a score how hard its window is. Nothing here sees a label."""
