from Orange.widgets.widget import OWWidget


class OWNeighbour(OWWidget):
    name = "Neighbour"
