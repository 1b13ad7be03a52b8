"""What a dataset draws its synthetic sample with. The same calls always give the same bytes."""

from eyesets._parallel import ordered_map
from eyesets._pictures.decode import encode_picture
from eyesets._synthetic.archives import workbook
from eyesets._synthetic.fundus import Eye
from eyesets._synthetic.oct import b_scans

__all__ = ["Eye", "b_scans", "encode_picture", "ordered_map", "workbook"]
