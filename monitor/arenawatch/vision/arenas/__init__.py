"""Finding the arenas of a picture: wells, tubes or tanks that animals cannot leave."""
