# A class for each pair of texts. Name your own two columns here.
task: classification
data:
  text_columns: [text]
  pair_column: text_pair
