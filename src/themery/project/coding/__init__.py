"""What follows the labelling: shares that can be quoted, and agreement between coders."""
