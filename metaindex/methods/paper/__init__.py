"""The methods of the 2012 paper, and the open baseline that stands in MTI's role."""
