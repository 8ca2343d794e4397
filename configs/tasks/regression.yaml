# Ratings such as 1 to 5 as scores. Whole numbers would otherwise be classes.
task: regression
