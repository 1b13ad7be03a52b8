from eyesets.synthetic import Eye, encode_picture

MASKS = ("disc", "drusen", "exudate", "haemorrhage", "scar", "other")


def draw_sample():
    visits = ["file,Age,Visit,Dilated"]
    for number in range(1, 7):
        id, split = f"eye{number:03d}", "train" if number <= 4 else "test"
        eye = Eye(id, (360, 360), 175, disc_centre=(70, 170), fovea=(190, 180))
        yield f"{split}/{'ill' if number % 2 else 'healthy'}/{id}.jpg", eye.photograph([])
        for place, name in enumerate(MASKS[: 8 - number]):
            patch = eye.blob((70 + 45 * place, 170), 0.1)
            yield f"masks/{name}/{id}.png", encode_picture(eye.mask((patch, 0)), "PNG")
        visits.append(f"{id}.jpg,{50 + number},2020-01-0{number},{number % 2}")
    yield "visits.csv", "\n".join(visits).encode()
